{# One row: the period that the events' dates name, if they do not give the hour. Where midnight is far
   commoner than any other time of day, it stands for a day. #}
{% set time = column | ident %}
with hours as (
    select {{ time }}::time as clock, count(*) as size from {{ source }} where {{ time }} is not null group by all
)

select
    case
        when (select coalesce(max(size) filter (clock = '00:00'), 0) <= 3 * coalesce(max(size) filter (clock != '00:00'), 0) from hours) then null
    {% for grain in ("year", "quarter", "month", "week") %}
        when bool_and(day = date_trunc('{{ grain }}', day)) and count(*) > 2 then '{{ grain }}'
    {% endfor %}
        else 'day'
    end
from (select distinct {{ time }}::date as day from {{ source }})
