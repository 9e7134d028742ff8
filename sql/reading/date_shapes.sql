{# One row for each of the commonest layouts of a column's cells, with one cell that has it. #}
select min(cell)
from {{ source }}
where strlen(cell) < 60
group by
    regexp_replace(regexp_replace(regexp_replace(regexp_replace(
        cell, '\d{4}', '#', 'g'), '\d+', '9', 'g'), '\pL{4,}', '@', 'g'), '\pL{3}', 'a', 'g')
order by sum(n) desc, min(cell)
limit 24
