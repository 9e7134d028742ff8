{# One row: for each column that seemed plain, the figures over all rows that prove or refute it. #}
{% import "reading/cells.sql" as cells %}
with read as (
    select
    {% for name, route in routes.items() %}
        {% set cell = name | ident %}
        {{ cell }} as cell{{ loop.index0 }},
        {% if route == "typed number" %}
        {{ cell }}::double
        {% elif route in ("whole", "decimal") %}
        {# Not a code such as 007, nor a first mark that might separate thousands. #}
        case when ({{ cell }} < '00' or {{ cell }} > '0:') {% if route == "whole" %}and not contains({{ cell }}, '.'){% endif %}
            then {{ cells.bare_number(cell) }} end
        {% elif route == "iso" %}
        {{ cells.bare_date(cell) }}
        {% else %}
        {{ cell }}
        {% endif %}
        as value{{ loop.index0 }},
    {% endfor %}
    from {{ source }}
)

select
{% for name, route in routes.items() %}
    {% set cell, value = "cell" ~ loop.index0, "value" ~ loop.index0 %}
    {
        filled: count({{ cell }}),
    {% if route == "unique" %}
        different: count(distinct hash({{ cell }})) - (count({{ cell }}) < count(*))::integer,
    {% elif route in ("iso", "typed date") %}
        dates: count_if(isfinite({{ value }})),
    {% else %}
        numbers: count({{ value }}), low: min({{ value }}), high: max({{ value }}),
        whole: {% if name in fractional %}false{% else %}bool_and({{ value }} = floor({{ value }})){% endif %},
    {% endif %}
    },
{% endfor %}
from read
