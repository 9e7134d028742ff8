{# One row: for each column, how many labelled rows lie beyond each of its pairs of fences. #}
select
{% for column, pairs in fences.items() %}
    [
{% for fence in pairs %}
    count(*) filter (
        {{ column | ident }} not between {{ fence.low | literal }} and {{ fence.high | literal }}
    {% for value in disguised.get(column, []) %}
        and {{ column | ident }} != {{ value | literal }}
    {% endfor %}
    ){{ "," if not loop.last }}
{% endfor %}
    ]{{ "," if not loop.last }}
{% endfor %}
from {{ source }}
