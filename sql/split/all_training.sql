{# One row for each row of the source, as split/labelled.sql gives it, with none held out. #}
select
    *,
    row_number() over () - 1 as _sf_row,
    hash(_sf_row) as _sf_print,
    _sf_print as _sf_key,
    'train'::enum('train') as _sf_split,
    true as _sf_trainable
from {{ source }}
