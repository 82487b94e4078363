blueprint:
  name: "edgeface: a stranger lingers or has come before"
  description: >-
    Tells a phone of a stranger who stays in view, or whose face is in the node's history. With `face_images = true` on
    the node, their picture comes too.
  domain: automation
  homeassistant:
    min_version: 2025.10.0
  input:
    notify:
      name: Notification action
      description: Such as notify.mobile_app_my_phone, or that of a group.
      selector:
        text:
    linger_s:
      name: Lingers for
      description: With 0, lingering is not told.
      default: 30
      selector:
        number: { min: 0, max: 600, unit_of_measurement: s }
    earlier_visits:
      name: Has come before
      description: At least this often. With 0, a return is not told.
      default: 1
      selector:
        number: { min: 0, max: 100, mode: box, unit_of_measurement: times }
    also_unclear:
      name: Also faces that cannot be recognised
      description: A covered face that lingers is then told too, even if it is a member's.
      default: false
      selector:
        boolean:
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
  linger_s: !input linger_s
  earlier_visits: !input earlier_visits
  also_unclear: !input also_unclear
  cameras: !input cameras
  event: "{{ trigger.payload_json }}"

conditions:
  - "{{ event.event == 'stranger' or (also_unclear and event.event == 'unclear') }}"
  - "{{ not cameras or event.camera in cameras }}"

actions:
  - if: "{{ 0 < earlier_visits <= event.get('seen_before', 0) }}"
    then:
      - action: !input notify
        continue_on_error: true
        data:
          message: >-
            A stranger at {{ event.camera }} has come
            {{ 'once' if event.seen_before == 1 else event.seen_before ~ ' times' }} before
          # The picture is that of the image entity which bears this event's id, if it still does.
          data: &options >-
            {% set slot = states.image | selectattr('attributes.id', 'defined')
                          | selectattr('attributes.id', 'eq', event.id) | map(attribute='entity_id') | list %}
            {% set picture = {'image': '/api/image_proxy/' ~ slot[0]} if slot else {} %}
            {{ dict(picture, tag='edgeface-stranger-' ~ event.visit, ttl=0, priority='high') }}
  - condition: "{{ linger_s > 0 }}"
  - delay:
      seconds: !input linger_s
  # The sensor "Someone unknown" lists the open visits. Waiting for `left` instead would raise an alarm if that was missed.
  - condition: >-
      {% set visits = 'attributes.strangers' if event.event == 'stranger' else 'attributes.unclear' %}
      {{ states.binary_sensor | selectattr(visits, 'defined') | selectattr(visits, 'contains', event.visit)
         | list | count > 0 }}
  - action: !input notify
    data:
      message: >-
        {{ 'A stranger' if event.event == 'stranger' else 'Someone' }} has been at {{ event.camera }}
        for {{ linger_s | int }} s
      data: *options
