{# One row for each sampled row that the served model was fitted on: the SQL `columns`. #}
select {{ columns | join(", ") }}
from {{ source }}
where _sf_trainable
order by _sf_print, _sf_row
limit {{ limit }}
