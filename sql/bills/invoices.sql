create or replace view invoices as
with totals as (
    select
        provider,
        min(day) as first_day,
        max(day) as last_day,
        coalesce(sum(computed_usd), 0) as computed,
        sum(billed_usd) as billed,
        sum(missing_traffic_usd) as missing,
        sum(price_difference_usd) as price_difference,
        1 - sum(missing_traffic_usd) filter (where is_tokens) / nullif(
            sum(if(is_priced, expected_usd, billed_usd)) filter (where is_tokens), 0
        ) as logged_share,
        -sum(price_difference_usd) filter (where is_tokens and is_priced)
        / nullif(sum(expected_usd) filter (where is_tokens and is_priced), 0) as discount_share,
        -- Differences of both signs must not pass for a match.
        sum(abs(missing_traffic_usd)) filter (where is_tokens)
        <= bill_tolerance() * sum(coalesce(billed_usd, expected_usd)) as has_all_traffic,
        sum(beyond_rounding(price_difference_usd)) filter (where is_priced)
        > bill_tolerance() * sum(billed_usd) as has_other_prices,
        sum(billed_usd) filter (where is_tokens and not is_priced) as unpriced_usd,
        sum(missing_traffic_usd) filter (where not is_tokens) as other_usd,
        sum(unstated_tokens) / nullif(sum(logged_tokens), 0) as unstated_share,
        count(distinct day) filter (where logged_tokens > 0) as logged_days,
        count(distinct day) - logged_days as unlogged_days,
        count(distinct day) filter (where is_disputed) as disputed_days
    from invoice_rows
    group by provider
),

terms as (
    select
        provider,
        bool_and(is_one_factor and since is null and until is null) as is_one_factor,
        max(greatest(since, until + 1)) filter (where config_lines is not null) as changed_on,
        1 - any_value(provider_factor) filter (
            where is_one_factor and provider_factor < 1 and since is not null and until is null
        ) as new_discount_share,
        string_agg(distinct config_lines, chr(10) || chr(10) order by config_lines) as config_lines
    from invoice_terms
    group by provider
),

described as (
    select
        *,
        (has_all_traffic and not has_other_prices and unpriced_usd is null) is true as is_matched,
        [
            case
                when logged_days = 0 then 'no_logs'
                when logged_share is null and billed is not null then 'unsplit'
                when is_matched then 'matched'
                else
                    case
                        when has_all_traffic then 'all'
                        when logged_share > 1 then 'more'
                        else 'part'
                    end
                    || case
                        when billed is null then '_of_usage'
                        when has_other_prices is not true then '_same_prices'
                        when is_one_factor is not true then '_uneven'
                        when discount_share > 0 then '_discount'
                        else '_dearer'
                    end
            end,
            if(billed is null, null, if(logged_days > 0, 'totals', 'billed_alone')),
            if(disputed_days > 0, 'disputed', null),
            if(changed_on is null, null, if(new_discount_share > 0, 'new_discount', 'new_prices')),
            if(has_other_prices and config_lines is null, 'price_change', null),
            if(logged_days > 0 and unlogged_days > 0, 'unlogged_days', null),
            if(has_untimed(provider) and not has_all_traffic, 'untimed', null),
            if(unpriced_usd > 0 and logged_days > 0, 'unpriced', null),
            if(other_usd >= rounding_usd() and logged_days > 0, 'other', null),
            if(unstated_share > bill_tolerance(), 'unstated', null)
        ] as clauses,
        -- A report's rounding to the cent can move a whole figure by a tenth.
        round(100 * abs(discount_share), 1) as points,
        points > 1 and abs(points - round(points)) < 0.15 as is_whole,
        format('{:g}%', if(is_whole, round(points), points)) as discount,
        map {
            'provider': provider_title(provider),
            'share': percent_text(logged_share),
            'discount': discount,
            'a': if(regexp_matches(discount, '^(8|1[18][.%])'), 'an', 'a'),
            'first_day': strftime(first_day, '%-d %b'),
            'last_day': strftime(last_day, '%-d %b'),
            'changed_day': strftime(changed_on, '%-d %b'),
            'new_discount': format('{:g}%', round(100 * new_discount_share, 1)),
            'disputed_days': disputed_days::varchar,
            'billed': usd_text(billed),
            'computed': usd_text(computed),
            'price_difference': usd_text(price_difference),
            'unlogged_days': unlogged_days::varchar,
            'unpriced': usd_text(unpriced_usd),
            'other': usd_text(other_usd),
            'unstated': percent_text(unstated_share)
        } as fillers
    from totals
    left join terms using (provider)
),

clauses as (
    select
        provider,
        'invoice.' || unnest(clauses) as key,
        generate_subscripts(clauses, 1) as place
    from described
),

sentences as (
    select
        provider,
        string_agg(text, ' ' order by place) as template
    from clauses
    inner join wording using (key)
    group by provider
)

select
    provider,
    first_day,
    last_day,
    computed as computed_usd,
    billed as billed_usd,
    missing as missing_traffic_usd,
    price_difference as price_difference_usd,
    logged_share,
    discount_share,
    is_matched,
    fill(template, fillers) as summary,
    config_lines
from described
inner join sentences using (provider)
order by provider;

comment on view invoices is
'One row per provider with a report: whether the logs match its bill, and if not, why.';
comment on column invoices.provider is 'Who bills the calls.';
comment on column invoices.first_day is
'First UTC day compared. Days with less complete reports than the others are left out.';
comment on column invoices.last_day is 'Last UTC day compared.';
comment on column invoices.computed_usd is 'The logs at our prices.';
comment on column invoices.billed_usd is 'What was billed. Null without a cost report.';
comment on column invoices.missing_traffic_usd is 'What was billed and not logged, at our prices.';
comment on column invoices.price_difference_usd is
'The rest of billed_usd less computed_usd. Negative for a discount.';
comment on column invoices.logged_share is 'Share of the billed tokens, by value, that was logged.';
comment on column invoices.discount_share is 'How far the billed prices lie below ours.';
comment on column invoices.is_matched is 'True if both tokens and prices agree.';
comment on column invoices.summary is 'The same in words.';
comment on column invoices.config_lines is
'Lines for cachetally.toml that close the price difference. Null if there is none, or none fit.';
