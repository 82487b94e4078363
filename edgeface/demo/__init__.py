"""A sample household, scene and broker, so that the whole product runs with no camera and no network."""
