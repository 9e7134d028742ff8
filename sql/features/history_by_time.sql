{# One row for each group and moment at which an outcome became known: the statistic up to then. #}
{% import "features/macros.sql" as features %}
with outcomes as (
    select
        _sf_row,
        {{ features.segment(by) }} as _sf_group,
        _sf_known,
        {{ outcome }} as outcome
    from {{ source }}
    where _sf_known is not null and _sf_group is not null
),

running as (
    select
        _sf_group,
        _sf_known,
        {{ statistic }}(outcome) over (
            partition by _sf_group order by _sf_known, _sf_row
            rows {{ last - 1 if last else "unbounded" }} preceding
        )::double as _sf_value,
        row_number() over (partition by _sf_group, _sf_known order by _sf_row desc) = 1 as is_latest
    from outcomes
)

select _sf_group, _sf_known, _sf_value
from running
where is_latest
order by _sf_group, _sf_known
