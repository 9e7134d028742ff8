{# The first and the last ISO 8601 time of each month and offset. #}
select unnest([min(cell), max(cell)])
from (select regexp_replace(trim({{ column }}), ' ([-+])', '\1') as cell from {{ source }})
where regexp_full_match(cell, '\d{4}-\d\d-\d\d[ T][\d:.]+[-+]\d\d:?\d\d')
group by left(cell, 7), right(cell, 6)
