{# One row for each sampled row: its fold, its outcome, and its cells as one list of numbers. #}
{% import "profile/macros.sql" as profile %}
select
    _sf_print as print,
    (_sf_key // 5) % 6 as fold,
    {{ profile.as_number(*outcome) }} as outcome,
    [
    {% for column, kind in columns.items() %}
        {{ profile.as_number(column, kind) }}{{ "," if not loop.last }}
    {% endfor %}
    ] as cells
from {{ source }}
where {{ outcome[0] | ident }} is not null
