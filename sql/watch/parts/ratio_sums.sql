-- An aggregate: the sums from which sum(part) / sum(whole) and its variance follow.
create or replace macro ratio_sums(part, whole) as struct_pack(
    samples := count(whole),
    part := sum(part::double),
    whole := sum(whole::double),
    part_squares := sum(part::double * part),
    products := sum(part::double * whole),
    whole_squares := sum(whole::double * whole)
);
