{# One row for each labelled row, on its side of another cut in time, as in split/labelled.sql. #}
select * replace (
    case
        when {{ time }} >= {{ cut | literal }} then 'holdout'
        when _sf_known >= {{ cut | literal }} then 'gap'
        else 'train'
    end::enum('train', 'gap', 'holdout') as _sf_split
)
from {{ source }}
