{# One row for each row of the source, in its order, with its series' latest values for blanks. #}
select coming.* replace (
{% for column in columns %}
    coalesce(coming.{{ column | ident }}, latest.{{ column | ident }}) as {{ column | ident }}{{ "," if not loop.last }}
{% endfor %}
)
from {{ source }} as coming
left join {{ latest }} as latest on true
{% for column in series %}
    and coming.{{ column | ident }} is not distinct from latest.{{ column | ident }}
{% endfor %}
order by coming._sf_row
