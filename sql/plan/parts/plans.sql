-- One row per workload and model: its facts, what each scenario costs, and the one that is planned.
create or replace view plans as
select * from plans_for(link_totals);
