{# One row for each of `rows`: its numbers, the sums of all cells above them, and how many of those
   are not zero. #}
{% import "reading/cells.sql" as cells %}
with numbers as (
    select
        rowid as place
    {% for column in columns %}
        , {{ cells.number(column, decimal) }} as {{ column }}
    {% endfor %}
    from {{ table }}
    where rowid <= {{ rows | max }}
)

select
    place,
    [{{ columns | join(", ") }}],
    [{% for column in columns %}coalesce(sum({{ column }}) over above, 0), {% endfor %}],
    [{% for column in columns %}count(nullif({{ column }}, 0)) over above, {% endfor %}]
from numbers
window above as (order by place rows between unbounded preceding and 1 preceding)
qualify place in (select unnest({{ rows | literal }}))
