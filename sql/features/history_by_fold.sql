{# One row for each group and reader. A training fold reads the other folds, the holdout model reads all
   training rows, and the served model every row. Totals are scaled up to the whole table. #}
{% import "features/macros.sql" as features %}
with readers as (
    select unnest(range({{ served }} + 1)) as _sf_reader
),

visible as (
    select
        _sf_reader,
        {{ features.segment(by) }} as _sf_group,
        {{ outcome }} as outcome,
        (select count(*) from {{ source }}) / count(*) over (partition by _sf_reader) as scale
    from {{ source }}, readers
    where _sf_reader = {{ served }} or (_sf_split = 'train' and {{ fold }} != _sf_reader)
)

select
    _sf_group,
    _sf_reader,
    ({{ statistic }}(outcome order by outcome){{ " * any_value(scale)" if statistic != "mean" }})::double as _sf_value
from visible
where _sf_group is not null
group by _sf_group, _sf_reader
order by _sf_group, _sf_reader
