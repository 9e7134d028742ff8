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

{# Whole numbers stay text, which keeps all the digits of an id. #}
select key, if(bool_and(type in ('NULL', 'BIGINT', 'UBIGINT', 'DOUBLE')) and bool_or(type = 'DOUBLE'), 'double', 'varchar')
from keys
group by key
order by min(place)
