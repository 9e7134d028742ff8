{# One row for each row of `ranked` and grain. Coarse bins suit few rows and fine ones a sharp
   relation; a category's bins are its levels. #}
select
    place,
    fold,
    outcome,
    grain,
    case when value is null then -1 when is_ordered then floor(position * grain) else step end as bin
from ranked, (values (8), (32), (128)) as grains (grain)
where is_ordered or grain = 8
