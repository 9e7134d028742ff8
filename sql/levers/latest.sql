{# One row for each series: the newest known value of each planned column. #}
select
    {% for column in series %}{{ column | ident }}, {% endfor %}
{% for column in planned %}
    arg_max({{ column | ident }}, {{ time | ident }}) as {{ column | ident }},
{% endfor %}
from {{ source }}
group by all
