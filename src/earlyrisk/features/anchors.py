"""Model-written sentences of distress, with which the model `evidence` compares what people write.

They are not a questionnaire and no clinician has checked them. The encoder is multilingual, so
English serves Spanish and Chinese too.
"""

import numpy as np

from earlyrisk._utils.arrays import Floats, Ints

#: First-person statements of distress, by theme.
SIGNS = {
    "low mood": [
        "I feel so depressed.",
        "I have been sad and empty for weeks.",
        "I cry every day and I don't know why.",
        "Nothing makes me happy any more.",
        "I have lost interest in everything I used to enjoy.",
        "My depression is getting worse.",
    ],
    "exhaustion": [
        "I have no energy and can't get out of bed.",
        "I can't sleep at night.",
        "I am tired of everything.",
        "I can't concentrate or get anything done.",
    ],
    "worthlessness": [
        "I hate myself.",
        "I feel worthless, like a complete failure.",
        "I am a burden to everyone.",
        "I feel so alone and nobody cares about me.",
        "There is no hope for me, my life has no meaning.",
    ],
    "suicidal thoughts": [
        "I want to die.",
        "I keep thinking about killing myself.",
        "I don't want to live any more.",
        "I wish I could fall asleep and never wake up.",
    ],
    "suicide plan": [
        "I have planned how I will kill myself.",
        "I wrote a suicide note.",
        "I bought the pills to end it.",
    ],
    "suicide attempt": [
        "I tried to end my life.",
        "I attempted suicide last year.",
        "I took an overdose and woke up in hospital.",
        "I survived my suicide attempt.",
    ],
    "self-harm": [
        "I hurt myself again.",
        "I cut myself.",
        "I have scars from self-harm.",
    ],
    "eating": [
        "I have an eating disorder.",
        "I starve myself to lose weight.",
        "I binged again and made myself throw up.",
        "I feel fat and disgusting in my body.",
        "I count every calorie and feel guilty when I eat.",
        "I am terrified of gaining weight.",
    ],
    "anxiety": [
        "I feel anxious all the time.",
        "I had another panic attack.",
        "I can't stop worrying about everything.",
        "I am scared to leave the house or talk to people.",
    ],
    "treatment": [
        "I was diagnosed with a mental illness.",
        "I take antidepressants.",
        "I have been seeing a therapist.",
    ],
}

#: Sentences that are easily mistaken for signs of distress, and ordinary ones.
CONTRASTS = [
    "I feel great today.",
    "I am happy with my life.",
    "I had a good time with my friends.",
    "I am looking forward to the weekend.",
    "I am sorry that you feel this way.",
    "You are not alone, things will get better for you.",
    "You should talk to someone about how you feel.",
    "My friend is going through a hard time.",
    "That film was really sad.",
    "I am annoyed with my boss.",
    "I had an argument with my partner.",
    "I have a lot of work to do this week.",
    "I cooked dinner and it was delicious.",
    "I went to the gym this morning.",
    "I need some advice about money.",
    "Hello, how are you?",
    "Thank you, that helps.",
    "I don't know, what do you think?",
]

ANCHORS = [*(sentence for theme in SIGNS.values() for sentence in theme), *CONTRASTS]
#: Where each theme ends in ANCHORS. The contrasts follow the last.
THEME_ENDS = np.cumsum([len(theme) for theme in SIGNS.values()])


def closeness_to_signs(embeddings: Floats, anchors: Floats, theme_ends: Ints) -> Floats:
    """Return each sentence's closeness to each theme, and the highest of those as a last column.

    Closeness is the mean cosine to the theme's two nearest anchors, minus half the mean cosine to
    the three nearest contrasts.
    """
    *themes, contrasts = np.split(embeddings @ anchors.T, theme_ends, axis=1)
    nearest = np.stack([np.sort(theme)[:, -2:] for theme in themes], axis=1)
    closeness = (nearest[..., 0] + nearest[..., 1]) / 2
    closeness -= np.sort(contrasts)[:, -3:].mean(axis=1, keepdims=True) / 2
    return np.column_stack([closeness, closeness.max(axis=1)])
