{# One row for each series: its key, its columns, and for each other column its lowest value and
   whether it has another. #}
{% import "features/macros.sql" as features %}
select
    {{ features.series(columns) }} as _sf_series
{% for column in columns %}
    , any_value({{ column | ident }}) as {{ column | ident }}
{% endfor %}
{% for column in others %}
    , min({{ column | ident }}) as {{ column | ident }}
    , min({{ column | ident }}) is distinct from max({{ column | ident }})
        or count({{ column | ident }}) not in (0, count(*)) as _sf_varies_{{ loop.index0 }}
{% endfor %}
from {{ source }}
group by _sf_series
order by {% for column in columns %}{{ loop.index + 1 }}, {% endfor %}_sf_series
