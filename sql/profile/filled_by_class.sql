{# One row for each class: its training rows, then in how many of them each column is filled. #}
select _sf_outcome::integer, count(*){% for column in columns %}, count({{ column | ident }}){% endfor %}

from {{ source }}
where _sf_split = 'train'
group by 1
order by 1
