{# One row for each key of the objects, in order of appearance, with the type that holds its values. #}
with shapes as (
    select json_structure(json) as shape, min(rowid) as first_row
    from {{ table }}
    where json_type(json) = 'OBJECT'
    group by shape
),

keys as (
    select entry.key, entry.value ->> '$' as type, (first_row, entry.id) as place
    from shapes, json_each(shape) as entry
)

select
    key,
    case
        when bool_and(type in ('NULL', 'BIGINT', 'UBIGINT')) then 'varchar'
        when bool_and(type in ('NULL', 'BIGINT', 'UBIGINT', 'DOUBLE')) then 'double'
        else 'varchar'
    end
from keys
group by key
order by min(place)
