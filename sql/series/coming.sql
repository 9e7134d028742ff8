{# One row for each series and coming period, with what the plan has for it. A plan may leave out
   series columns, and then holds for all of their values. One with them all may add series. #}
with series as (
    select _sf_place{% for column in columns %}, {{ column | ident }}{% endfor %} from {{ known }} where not _sf_ended
{% if columns and shared | length == columns | length %}
    union all by name
    select distinct {{ columns | map("ident") | join(", ") }}
    from {{ plan }} as plan
    anti join (from {{ known }} where not _sf_ended) as known on true
    {% for column in columns %}
        and plan.{{ column | ident }} is not distinct from known.{{ column | ident }}
    {% endfor %}
{% endif %}
)

select
{% for column in columns %}
    series.{{ column | ident }},
{% endfor %}
    periods._sf_time as {{ time | ident }}
{% for column in planned %}
    , plan.{{ column | ident }}
{% endfor %}
from series
cross join {{ periods }} as periods
left join {{ plan }} as plan
    on plan._sf_period = periods._sf_period
{% for column in shared %}
    and plan.{{ column | ident }} is not distinct from series.{{ column | ident }}
{% endfor %}
order by series._sf_place, {% for column in columns %}series.{{ column | ident }}, {% endfor %}periods._sf_period
