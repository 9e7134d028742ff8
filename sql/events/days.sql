{# One row for each day on which the source has rows with a key: how many, and roughly how many
   different pairs of a key and a time; then how many are of each of `kinds`. #}
{% import "events/macros.sql" as events %}
select _sf_day, count(*) as size, least(approx_count_distinct(_sf_occasion), count(*)) as occasions
{% for kind in kinds %}
    , count(_sf_kind{{ loop.index0 }}) as kind{{ loop.index0 }}
{% endfor %}
from (
    select {{ events.day(table, time) }} as _sf_day, hash({{ keys | map("ident") | join(", ") }}, {{ time | ident }}) as _sf_occasion
    {% for kind in kinds %}
        , nullif({{ events.is_kind(table, kind) }}, false) as _sf_kind{{ loop.index0 }}
    {% endfor %}
    from {{ source }}
    where {{ time | ident }} is not null{% for key in keys %} and {{ key | ident }} is not null{% endfor %}

)
group by _sf_day
order by _sf_day
