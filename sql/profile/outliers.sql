{# One row: for each column, how many labelled rows lie beyond each of its pairs of fences: the
   outliers, and the disguised blanks. #}
select
{% for column, pairs in fences.items() %}
    [
{% for fence in pairs %}
    {% set beyond = column | ident ~ " not between " ~ fence.low | literal ~ " and " ~ fence.high | literal %}
    {% if column in disguised %}
        {% set is_code = column | ident ~ " in " ~ disguised[column] | literal %}
    [count(*) filter ({{ beyond }} and not {{ is_code }}), count(*) filter ({{ beyond }} and {{ is_code }})],
    {% else %}
    [count(*) filter ({{ beyond }}), 0],
    {% endif %}
{% endfor %}
    ]{{ "," if not loop.last }}
{% endfor %}
from {{ source }}
