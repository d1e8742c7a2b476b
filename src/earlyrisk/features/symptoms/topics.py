"""The topics that the sentence model knows, and the symptoms and conditions that they make up.

They cover the topics of the PHQ-9, GAD-7 and BDI-II, and use none of their wording.
"""

#: By condition and then by symptom: the topics of which any shows that symptom.
CONDITIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "depression": {
        "low_mood": ("sadness", "crying", "hopelessness", "loneliness"),
        "loss_of_interest": ("loss_of_interest", "loss_of_pleasure", "loss_of_libido"),
        "appetite": ("appetite",),
        "sleep": ("sleep",),
        "slowing_or_agitation": ("slowing", "restlessness"),
        "fatigue": ("fatigue", "loss_of_energy"),
        "worthlessness": (
            "worthlessness",
            "failure",
            "guilt",
            "punishment",
            "self_dislike",
            "self_criticism",
        ),
        "concentration": ("concentration", "indecision"),
        "thoughts_of_death": ("thoughts_of_death",),
    },
    "eating": {
        "restriction": ("restriction",),
        "bingeing": ("bingeing",),
        "purging": ("purging",),
        "body_image": ("body_image",),
        "food_distress": ("food_distress",),
    },
    "anxiety": {
        "worry": ("worry", "nervousness", "dread"),
        "panic": ("panic",),
        "avoidance": ("avoidance",),
        "tension": ("tension",),
        "irritability": ("irritability",),
        "flashbacks": ("flashbacks",),
    },
    "suicide": {
        "suicidal_thoughts": ("suicidal_thoughts",),
        "plan_or_attempt": ("plan", "attempt"),
        "self_harm": ("self_harm",),
    },
    "gambling": {
        "gambling_urges": ("gambling_urges",),
        "chasing_losses": ("chasing_losses",),
        "gambling_harm": ("gambling_harm",),
    },
}
SYMPTOMS = {name: topics for symptoms in CONDITIONS.values() for name, topics in symptoms.items()}
#: In the order of the model's outputs. The last two are facts of the writer, and no symptoms.
TOPICS = (
    *(topic for topics in SYMPTOMS.values() for topic in topics),
    "suicide_history",
    "treatment",
)
#: A sentence with any of these topics is urgent. A passive wish to be dead is not among them.
URGENT_TOPICS = ("suicidal_thoughts", "plan", "attempt", "self_harm")
#: How much a topic counts towards a symptom's score. A symptom's own topics count once unless they
#: stand here. Others may count too, though they are not listed under it. A plan outweighs a wish.
TOPIC_WEIGHTS: dict[str, dict[str, float]] = {
    "low_mood": {"treatment": 0.3},
    "thoughts_of_death": dict.fromkeys(URGENT_TOPICS, 1),
    "restriction": {"appetite": 1},
    "suicidal_thoughts": {"suicidal_thoughts": 1.5, "thoughts_of_death": 1, "treatment": 0.3},
    "plan_or_attempt": {"plan": 3, "attempt": 3, "suicide_history": 3},
    "self_harm": {"self_harm": 1.5},
}
