-- One row per call whose prompt is known block by block.
create or replace temp table bodies as
select
    calls.call_id,
    batch_requests.prompt,
    {
        'head': batch_requests.prompt.head_hash,
        'tools': batch_requests.prompt.tools_hash,
        'settings': batch_requests.prompt.settings_hash,
        'times_masked': batch_requests.prompt.times_masked_hash,
        'ids_masked': batch_requests.prompt.ids_masked_hash,
        'tools_sorted': batch_requests.prompt.tools_sorted_hash,
        'keys_sorted': batch_requests.prompt.keys_sorted_hash,
        'stable': batch_requests.prompt.stable_hash
    } as fingerprints
from batch_requests
inner join calls on batch_requests.request_key = calls.request_key
where batch_requests.prompt is not null and calls.has_blocks;
