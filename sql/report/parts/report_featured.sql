-- The workloads that get a view of their own. The limit keeps the page small and quick.
create or replace view report_featured as
select workload
from report_workloads
where priority <= 60;
