-- The workloads that get a view of their own on the page.
create or replace view report_featured as
select workload from report_workloads
where priority <= featured_workloads();
