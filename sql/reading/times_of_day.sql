{# One row: whether a date column has one time of day only. A typed one shows it in UTC, where
   summer time moves it by an hour. #}
{% if is_text %}
select count(distinct regexp_extract({{ column }}, '\d\d?:\d\d(:\d\d)?')) <= 1
from {{ source }}
where contains({{ column }}, ':')
{% else %}
select coalesce(count(distinct minute) <= 2 and max(minute) - min(minute) in (0, 60, 1380), true)
from (select epoch({{ column }}) % 86400 / 60 as minute from {{ source }})
{% endif %}
