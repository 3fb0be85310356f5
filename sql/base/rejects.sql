create or replace view rejects as
select
    source,
    line,
    reason
from stored_rejects;

comment on view rejects is 'One row per record that could not be read, whatever the window.';
