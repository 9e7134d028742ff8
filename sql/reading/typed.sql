{# One row for each row of `source`, in its order: the cells as values. #}
with read as (
    select
        _sf_row
    {% for name, value in values.items() %}
        , {{ value }} as {{ name | ident }}
    {% endfor %}
    {% for cell in checked.values() %}
        , {{ cell }} as _sf_cell{{ loop.index0 }}
    {% endfor %}
    from {{ source }}
)

{% import "reading/cells.sql" as cells %}
select
    _sf_row{% for name in values %}, {{ name | ident }}{% endfor +%}
{% if warns %}
    , concat_ws('; ', null
    {% for name in checked %}
        {% set cell = "_sf_cell" ~ loop.index0 %}
        , case when {{ name | ident }} is null then case when not {{ cells.is_marker(cell) }}
            then {{ ("unreadable " ~ name ~ ": ") | literal }} || left({{ cell }}, 60) end end
    {% endfor %}
    ) as _sf_warning
{% endif %}
{% if target and target.task == "regression" %}
    {% set outcome = target.column | ident ~ "::double" %}
    , case when abs({{ outcome }}) <= {{ max_outcome | literal }} then {{ outcome }} end as _sf_outcome
{% elif target %}
    , {{ position(target.column | ident, target.classes) if target.classes else "null" }}::double as _sf_outcome
{% endif %}
from read
