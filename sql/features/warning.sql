{# An expression over the matrix query: what is unreadable, unseen or out of range in the row. #}
{% import "features/macros.sql" as features %}
concat_ws(
    '; ',
    nullif(_sf_warning, '')
{% if recipe.exposure %}
    , case when ({{ recipe.exposure | ident }} >= 0) is not true
        then {{ ("no exposure " ~ recipe.exposure ~ ": taken as " ~ "%g" | format(recipe.usual_exposure)) | literal }} end
{% endif %}
{% for feature in recipe.features %}
    {% set code = "_sf_x" ~ loop.index0 %}
    {% set value = features.value(feature) if feature.kind != "combination" %}
    {% if feature.kind == "category" %}
    , case when {{ code }} = {{ feature.levels | length }}
        then {{ ("unseen " ~ feature.name ~ ": ") | literal }} || {{ value }} end
    {% elif feature.range %}
    , case when {{ value }} not between {{ feature.range[0] | literal }} and {{ feature.range[1] | literal }}
        then {{ ("out of range " ~ feature.name ~ ": ") | literal }} || {{ features.text(feature.column, "number") }} end
    {% endif %}
{% endfor %}
)
