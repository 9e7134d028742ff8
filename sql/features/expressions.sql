{# One row for each row of the source, with the user's expressions. One that fails is blank. #}
{% set types = {"number": "double", "date": "timestamp", "category": "varchar"} %}
select
    *
{% for name, expression in expressions.items() %}
    {% set value = "try((" ~ expression.sql ~ "\n)::" ~ types[expression.kind] ~ ")" %}
    {% if expression.kind == "number" %}
    , case when isfinite({{ value }}) then {{ value }} end as {{ name | ident }}
    {% else %}
    , {{ value }} as {{ name | ident }}
    {% endif %}
{% endfor %}
from {{ source }}
