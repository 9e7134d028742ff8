{# One row: for each column and key, whether the key repeats, and mostly with one value of the column. #}
select
{% for column, key in pairs %}
    {% set keys = "count(distinct " ~ key | ident ~ ")" %}
    count(distinct ({{ key | ident }}, {{ column | ident }})) <= 1.2 * {{ keys }} and count({{ key | ident }}) >= 2 * {{ keys }}{{ "," if not loop.last }}
{% endfor %}
from {{ source }}
