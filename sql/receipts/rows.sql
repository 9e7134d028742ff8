{# One row for each row of `source`, with the time at which a table got it, if it did.
   Equal rows are told apart by `copy`, so that a further one is new. #}
with printed as (
    select
        _sf_row,
        md5_number_lower(coalesce({{ id }}, '')) as id,
        md5(to_json([{{ cells | join(", ") }}])::varchar) as print
    from {{ source }}
),

numbered as (
    select *, row_number() over (partition by print order by _sf_row) as copy from printed
)

select numbered.*, known.scored_at
from numbered
left join {{ known }} as known using (print, copy)
