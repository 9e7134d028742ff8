{# One row for each of the commonest layouts of a column's cells, with one cell that has it. #}
{% import "reading/cells.sql" as cells %}
select min(text)
from (select {{ cells.in_english("cell", words) }} as text, n from {{ source }} where strlen(cell) < 60)
group by regexp_replace(regexp_replace(regexp_replace(text, '\d{4}', '#', 'g'), '\d+', '9', 'g'), '\pL{3}', 'a', 'g')
order by sum(n) desc, min(text)
limit 24
