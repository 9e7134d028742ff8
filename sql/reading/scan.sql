{# One row: a hash of all cells, and for each column that seemed plain, the figures that prove it. #}
{% import "reading/cells.sql" as cells %}
with read as (
    select
        hash(hash(_sf_row, {{ names | map("ident") | join(", ") }})) as row_hash,
    {% for name, route in routes.items() %}
        {% set cell = name | ident %}
        {{ cell }} as cell{{ loop.index0 }},
        {% if route in ("typed number", "decimal") %}
        {{ cells.finite("try_cast(" ~ cell ~ " as double)") }}
        {% elif route == "whole" %}
        {# Not a code such as 007, nor a first mark, which might separate thousands. #}
        case when ({{ cell }} < '00' or {{ cell }} > '0:') and not contains({{ cell }}, '.')
            then {{ cells.bare_number(cell) }} end
        {% elif route == "iso" %}
        {# ISO 8601, too short to hold a zone. #}
        case when strlen({{ cell }}) in (10, 19) and instr({{ cell }}, '-') = 5
            then try_cast({{ cell }} as timestamp) end
        {% else %}
        {{ cell }}
        {% endif %}
        as value{{ loop.index0 }},
    {% endfor %}
    from {{ source }}
)

select
    bit_xor(row_hash),
{% for name, route in routes.items() %}
    {% set cell, value = "cell" ~ loop.index0, "value" ~ loop.index0 %}
    {
    {% if route == "typed number" %}
        {# NaN is how some tools write a blank. Infinity is a value that is lost, and is reported. #}
        filled: count_if(not isnan({{ cell }}::double)), is_finite: count({{ value }}) = count({{ cell }}),
        markers: count_if(isinf({{ cell }}::double)), words: ['inf'],
    {% else %}
        filled: count({{ cell }}),
    {% endif %}
    {% if route == "unique" %}
        different: count(distinct hash({{ cell }})) - (count({{ cell }}) < count(*))::integer,
    {% elif route in ("iso", "typed date") %}
        dates: count_if(isfinite({{ value }})),
    {% else %}
        numbers: count({{ value }}), low: min({{ value }}), high: max({{ value }}),
        whole: bool_and({{ value }} = floor({{ value }})),
    {% endif %}
    },
{% endfor %}
from read
