{# One row for each period, in order: each column's value, where all of its rows have the same. #}
select
    _sf_period
{% for column in columns %}
    , case when min({{ column | ident }}) = max({{ column | ident }}) then min({{ column | ident }}) end as {{ column | ident }}
{% endfor %}
from {{ source }}
group by _sf_period
order by _sf_period
