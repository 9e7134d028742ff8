{# One row for each different text in each of `columns` (place: text), with its number of rows. #}
{% import "reading/cells.sql" as cells %}
with written as (
{% if columns | length <= 16 %}
    {% for place, text in columns.items() %}
    select {{ place }} as place, {{ text }} as text, count(*) as n from {{ source }} group by all
    {{ "union all" if not loop.last }}
    {% endfor %}
{% else %}
    {# Slower for each cell, but binds a wide table once, not once for each column. #}
    select place, text, count(*) as n
    from (
        select unnest({{ columns | list }}) as place, unnest([{{ columns.values() | join(", ") }}]) as text
        from {{ source }}
    )
    group by place, text
{% endif %}
)

select
    place,
    coalesce({{ cells.trimmed("text") }}, '') as cell,
    sum(n)::bigint as n,
    bool_or(text is distinct from {{ cells.trimmed("text") }}) as is_padded
from written
where text is not null
group by place, cell
