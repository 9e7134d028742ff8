{# One row: how many rows repeat another's series and period, and how many would by chance. #}
{% import "features/macros.sql" as features %}
with series as (
    select
        count(*) as size,
        count(distinct _sf_period) as filled,
        max(_sf_period) - min(_sf_period) + 1 as span
    from {{ source }}
    group by {{ features.series(columns) }}
)

select
    count(*) as series,
    sum(size)::bigint as "rows",
    sum(size - filled)::bigint as repeats,
    sum(size - span * (1 - pow(1 - 1 / span, size))) as chances
from series
