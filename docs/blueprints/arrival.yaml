blueprint:
  name: "edgeface: who came"
  description: >-
    Tells a phone who came and at which camera. With `face_images = true` on the node, the visitor's picture comes too.
    If a stranger is then recognised, the name replaces the first notification.
  domain: automation
  homeassistant:
    min_version: 2025.10.0
  input:
    notify:
      name: Notification action
      description: Such as notify.mobile_app_my_phone, or that of a group.
      selector:
        text:
    kinds:
      name: Tell of
      default: [identified, stranger]
      selector:
        select:
          multiple: true
          options:
            - { value: identified, label: Members of the household }
            - { value: stranger, label: Strangers }
            - { value: unclear, label: Visitors who could not be recognised }
    people:
      name: Members
      description: Names or ids. With none, everyone.
      default: []
      selector:
        text:
          multiple: true
    cameras:
      name: Cameras
      description: As they are named on the node. With none, all.
      default: []
      selector:
        text:
          multiple: true
    node:
      name: Node
      description: Its name, or + for every node.
      default: "+"
      selector:
        text:

mode: parallel
max: 50

trigger_variables:
  node: !input node

triggers:
  - trigger: mqtt
    topic: "edgeface/{{ node }}/identity"
    qos: 1

variables:
  kinds: !input kinds
  people: !input people
  cameras: !input cameras
  event: "{{ trigger.payload_json }}"

conditions:
  - "{{ event.event in kinds }}"
  - "{{ not cameras or event.camera in cameras }}"
  - "{{ not people or event.event != 'identified' or event.name in people or event.person in people }}"

actions:
  - action: !input notify
    data:
      message: >-
        {% if event.event == 'identified' %}{{ event.name }} is at {{ event.camera }}
        {%- elif event.event == 'stranger' %}A stranger is at {{ event.camera }}
        {%- elif event.get('reason') == 'picture' %}Someone shows a picture of a face at {{ event.camera }}
        {%- else %}Someone is at {{ event.camera }}{% endif %}
      # The picture is that of the image entity which bears this event's id. Android delays what lacks `ttl` and `priority`.
      data: >-
        {% set slot = states.image | selectattr('attributes.id', 'defined')
                      | selectattr('attributes.id', 'eq', event.id) | map(attribute='entity_id') | list %}
        {% set picture = {'image': '/api/image_proxy/' ~ slot[0]} if slot else {} %}
        {{ dict(picture, tag='edgeface-' ~ event.visit, ttl=0, priority='high') }}
