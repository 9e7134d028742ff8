{# One row for each outcome and sizeable group of a sensitive column: how often the group has it.
   A number's groups are its quarters, and a numeric outcome counts when it is above the median. #}
{% import "features/macros.sql" as features %}
with grouped as (
    select
    {% if quartered %}
        'quarter ' || (1 + least(floor(4 * percent_rank() over (order by {{ column | ident }})), 3))::integer as label,
    {% else %}
        {{ features.text(column, kind) }} as label,
    {% endif %}
    {% if task == "regression" %}
        (_sf_outcome > (select median(_sf_outcome) from {{ source }}))::integer as outcome
    {% else %}
        _sf_outcome::integer as outcome
    {% endif %}
    from {{ source }}
    where {{ column | ident }} is not null
),

classes as (
    select distinct outcome as class from grouped {{ "where outcome = 1" if task != "multiclass" }}
)

select class, label, count(*) as size, count_if(outcome = class) / count(*) as rate
from grouped, classes
group by class, label
having size >= 30
order by class, rate, label
