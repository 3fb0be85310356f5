-- The reports' lines and the logs' sums, each with our price for one of its tokens.
create or replace view bill_cells as
with sides as (
    select
        started_at::date as day,
        provider,
        model_name(model) as model,
        geo,
        tier,
        if(is_long, 2 * long_prompt_tokens(), 1) as prompt_tokens,
        kind,
        tokens,
        usd,
        list_usd,
        report
    from stored_bills
    where kind is not null
    union all by name
    select * from logged_usage
    where tokens > 0 or usd > 0
),

covered as ( -- noqa: ST03
    select
        *,
        day::timestamp + interval 12 hours as started_at,
        null::bigint as context_tokens
    from sides
    inner join billed_days using (provider, day)
    where
        (report is null or list_contains(reports, report))
        -- Anthropic bills Priority Tier by commitment, outside its cost report.
        and not (has_cost and provider = 'anthropic' and tier is not distinct from 'priority')
)

select
    cells.day,
    cells.provider,
    if(has_models and cells.kind not in ('search', 'other'), bill_models.shown, null) as model,
    split_part(cells.kind, '_', 1) as token_class,
    cells.input_rate,
    case cells.kind
        when 'uncached' then cells.input_rate
        when 'read' then cells.read_rate
        when 'write_5m' then cells.write_rate
        when 'write_30m' then cells.write_rate
        when 'write_1h' then coalesce(cells.write_1h_rate, cells.write_rate)
        when 'write_12h' then coalesce(cells.write_12h_rate, cells.write_rate)
        when 'output' then cells.output_rate
        when 'search' then cells.search_rate
    end as rate,
    if(cells.report is null, coalesce(cells.tokens, round(cells.usd / rate)), 0) as logged_tokens,
    if(cells.is_unstated and cells.kind = 'uncached', cells.tokens, 0) as unstated_tokens,
    if(cells.report = cells.counted_by, cells.tokens, null) as billed_tokens,
    if(cells.report is null, cells.usd, null) as computed_usd,
    if(cells.report = 'cost', cells.usd, null) as billed_usd,
    -- Where a report counts no tokens, its list price shows how much it billed.
    cells.list_usd / cells.list_multiple as listed_usd
from priced(covered) as cells
left join bill_models using (provider, model);
