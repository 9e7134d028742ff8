{# One row for each column of the sample: how often its values repeat, its two ends, and its
   quantiles without a value that fills much of it (the zeros of a mostly-zero column). #}
with cells as materialized (
    select print, unnest(cells) as value, generate_subscripts(cells, 1) as place
    from ({{ sample }})
),

counts as (
    select
        place,
        value,
        count(*) as size,
        value - lag(value) over (partition by place order by value) as gap
    from cells
    group by place, value
),

summaries as (
    select
        place,
        sum(size * (size - 1)) / greatest(sum(size) * (sum(size) - 1), 1) as repeat_chance,
        coalesce(sum(size) filter (value is not null), 0) as filled,
        count(value) as levels,
        coalesce(min(gap), 0) as step,
        coalesce(bool_and(value = round(value)), false) as is_whole,
        coalesce(min((value, size), 2) filter (value is not null), []) as lowest,
        coalesce(max((value, size), 2) filter (value is not null), []) as highest,
        arg_max((value, size), (size, value)) filter (value is not null) as commonest,
        case when commonest[2] >= 0.2 * filled and levels > 2 then commonest[1] end as bulk
    from counts
    group by place
),

{# Rounded values are spread over their step again, or ties would make the quantiles jump. #}
spreads as (
    select
        place,
        count(*) as spread_rows,
        quantile_cont(
            value + step * ((print >> 8) % 1001 / 1000 - 0.5), [0.1, 0.25, 0.5, 0.75, 0.9]
        ) as quantiles
    from cells
    inner join summaries using (place)
    where value is not null and value is distinct from bulk
    group by place
)

select
    summaries.* exclude (place),
    coalesce(spread_rows, 0) as spread_rows,
    coalesce(quantiles, []) as quantiles
from summaries
left join spreads using (place)
order by place
