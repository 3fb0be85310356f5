-- One row per call whose prompt is known block by block.
create or replace temp table bodies as
select
    calls.call_id,
    day_files.prompt,
    {
        'head': day_files.prompt.head_hash,
        'tools': day_files.prompt.tools_hash,
        'settings': day_files.prompt.settings_hash,
        'times_masked': day_files.prompt.times_masked_hash,
        'ids_masked': day_files.prompt.ids_masked_hash,
        'tools_sorted': day_files.prompt.tools_sorted_hash,
        'keys_sorted': day_files.prompt.keys_sorted_hash,
        'stable': day_files.prompt.stable_hash
    } as fingerprints
from day_files
inner join calls on day_files.request_key = calls.request_key
where day_files.prompt is not null and calls.has_blocks;
