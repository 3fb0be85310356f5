-- One row per record with no id that equals an earlier one in its file. Two equal calls so stay
-- two, while the same file delivered again adds none.
create table records as
select
    address,
    line,
    hash(request_id, source) as key
from staged
where starts_with(request_id, 'derived-');

create table repeats as
select
    address,
    row_number() over (partition by key order by line, address) as occurrence
from records
where
    key in (
        select others.key from records as others
        group by others.key
        having count(*) > 1
    )
qualify occurrence > 1;

drop table records;
