{# One row for each column and scope (the table, or a segment): the bin that holds most of its rows
   now, and that bin's share in the champion's data. #}
{% macro shares(source) -%}
    select
        name,
        segment,
        bin,
        sum(sum(size)) over (partition by name, segment) as size,
        sum(size) / sum(sum(size)) over (partition by name, segment) as share
    from {{ source }}
    group by grouping sets ((name, bin), (name, segment, bin))
{%- endmacro %}
with current as ({{ shares("(" ~ current ~ ")") }}),

stored as ({{ shares(reference) }})

select
    current.name,
    current.segment,
    false as only_new,
    current.size,
    current.bin,
    current.share,
    coalesce(max(stored.share) filter (stored.bin = current.bin), 0) as old_share
from current
inner join stored on current.name = stored.name and current.segment is not distinct from stored.segment
where current.share > 0.5 and current.bin != -1 and current.segment is distinct from ''
    and least(current.size, stored.size) >= {{ least_rows }}
group by all
order by current.name, current.segment nulls first
