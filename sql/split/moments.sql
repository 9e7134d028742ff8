{# One row for each time that labelled rows have, with their number. #}
select {{ time }} as moment, count(*) as size
from {{ source }}
where _sf_outcome is not null and {{ time }} is not null and {{ ordinary | default("true", true) }}
group by all
order by moment
