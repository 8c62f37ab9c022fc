"""A game of each framework that is cheap to load and to play."""

SAMPLES = {
    "jericho": "JerichoEnvDetective",
    "textworld": "TWCookingLevel1",
    "textworld_express": "TWXCookingWorld",
    "scienceworld": "ScienceWorldFindPlant",
    "alfworld": "ALFWorldLookAtObjInLightSeen",
}
