{# One row: whether most of the new rows are later than nearly all of the old ones. #}
{% set date = column | ident %}
select
    least(count_if(_sf_new), count_if(not _sf_new)) >= {{ least_rows | literal }}
    and quantile_disc({{ date }}, 0.25) filter (_sf_new) >= quantile_disc({{ date }}, 0.9) filter (not _sf_new)
from {{ source }}
