"""What the farm's devices do, and what is done to them.

The classes overlap because each attack has a harmless look-alike. No label is ever changed.
"""

from dataclasses import replace

from hedgerow_datasets.farm_sim.behaviour import CRAFTED, EMBEDDED, LINUX, WINDOWS, Behaviour

GATEWAY = 5
SENSORS, VALVES, CAMERAS, OFFICE = range(10, 50), range(50, 60), range(60, 64), range(64, 68)
INTRUDERS, SPOOFED = range(200, 204), range(100, 200)
HTTP, MQTT, COAP, RTSP = 1880, 1883, 5683, 554

# Each begins with its class, episodes an hour, conversations an episode, clients and port.
# fmt: off
TELEMETRY = Behaviour(
    "Normal", 40, 3, SENSORS, MQTT, session="standing",
    requests=(2, 12), request_bytes=(25, 120), reply_bytes=(2, 5), pause=(0.2, 2),
)
WAKE_AND_PUBLISH = Behaviour(
    "Normal", 50, 4, SENSORS, MQTT,
    requests=(2, 5), request_bytes=(25, 160), reply_bytes=(2, 5), pause=(0.005, 0.2),
)
IRRIGATION = Behaviour(
    "Normal", 40, 4, VALVES, HTTP,
    requests=(1, 3), request_bytes=(120, 320), reply_bytes=(80, 400), pause=(0.05, 0.5),
)
DASHBOARD = Behaviour(
    "Normal", 25, 4, OFFICE, HTTP, stacks=(LINUX, WINDOWS),
    requests=(1, 10), request_bytes=(250, 700), reply_bytes=(200, 1380), pause=(0.01, 0.5),
    link=(0.0005, 0.01),
)
CAMERA = Behaviour(
    "Normal", 15, 2, CAMERAS, RTSP, stacks=(LINUX,),
    requests=(20, 120), request_bytes=(1100, 1380), pause=(0.002, 0.05), answered=(0.5, 0.7),
)
READINGS = Behaviour(
    "Normal", 35, 4, SENSORS, COAP, "udp",
    requests=(1, 6), request_bytes=(15, 90), reply_bytes=(4, 40), pause=(0.05, 1),
    answered=(0.7, 1),
)
PINGS = Behaviour(
    "Normal", 30, 2, range(10, 68), 0, "icmp",
    requests=(1, 6), request_bytes=(32, 64), pause=(0.2, 1), answered=(0.9, 1),
)
# A sensor that was out of range sends what it stored, as fast as a flood.
BACKLOG = replace(WAKE_AND_PUBLISH, episodes=10, requests=(5, 40), pause=(0.001, 0.03))
WEAK_SIGNAL = replace(
    WAKE_AND_PUBLISH, episodes=10, link=(0.02, 0.15), repeated=(0.05, 0.2), unseen=(0, 0.03)
)
BROKER_DOWN = replace(
    WAKE_AND_PUBLISH, episodes=8, refused=(0.6, 1), ignored=(0, 0.3), pause=(0.5, 1.5)
)

# The victims' own conversations, through a man in the middle. The capture sees most packets
# twice, before and after the relay, and misses some.
ARP_SPOOFING = tuple(
    replace(
        victim, traffic="Arp_Spoofing", episodes=8, conversations=3,
        link=(0.01, 0.1), repeated=(0.8, 1), unseen=(0, 0.15),
    )
    for victim in (TELEMETRY, WAKE_AND_PUBLISH, IRRIGATION)
)
# The farm's own devices, each asking for little more than it would anyway.
BOTNET = Behaviour(
    "BotNet_DDOS", 24, 3, range(10, 64), HTTP,
    requests=(2, 12), request_bytes=(60, 260), reply_bytes=(150, 900), pause=(0.01, 0.2),
    service=(0.0002, 0.005), refused=(0, 0.1), repeated=(0, 0.08),
)
HTTP_FLOOD = Behaviour(
    "HTTP_Flood", 35, 5, INTRUDERS, HTTP, stacks=(LINUX,),
    requests=(1, 12), request_bytes=(70, 450), reply_bytes=(200, 1380), pause=(0.0003, 0.02),
    link=(0.0005, 0.015), service=(0.0003, 0.01), refused=(0, 0.15), ignored=(0, 0.1),
)
MQTT_FLOOD = Behaviour(
    "MQTT_Flood", 35, 5, INTRUDERS, MQTT, stacks=(LINUX,),
    requests=(4, 50), request_bytes=(40, 900), reply_bytes=(2, 5), pause=(0.0002, 0.01),
    link=(0.0005, 0.015), service=(0.0002, 0.005), answered=(0.6, 1), refused=(0, 0.1),
)
TCP_FLOOD = Behaviour(
    "TCP_Flood", 45, 6, SPOOFED, MQTT, stacks=(CRAFTED, CRAFTED, CRAFTED, EMBEDDED),
    session="half_open", requests=(1, 4), pause=(0.001, 0.6), link=(0.0005, 0.015),
    service=(0.0001, 0.01), refused=(0, 0.6), ignored=(0.1, 0.4),
)
UDP_FLOOD = Behaviour(
    "UDP_Flood", 35, 5, SPOOFED, COAP, "udp",
    requests=(2, 40), request_bytes=(1, 1200), reply_bytes=(4, 12), pause=(0.0002, 0.1),
    service=(0.0001, 0.005), answered=(0, 0.3),
)
ICMP_FLOOD = Behaviour(
    "ICMP_Flood", 32, 4, SPOOFED, 0, "icmp",
    requests=(2, 100), request_bytes=(8, 1200), pause=(0.0002, 0.1),
    service=(0.00006, 0.003), answered=(0.25, 1),
)
SYN_SCAN = Behaviour(
    "Port_Scanning", 38, 6, INTRUDERS, None, stacks=(EMBEDDED, EMBEDDED, LINUX),
    session="half_open", requests=(1, 2), pause=(0.1, 1), link=(0.0005, 0.015),
    service=(0.00002, 0.0003), refused=(0.7, 0.95), ignored=(0, 0.2),
)

BEHAVIOURS = (
    TELEMETRY, WAKE_AND_PUBLISH, IRRIGATION, DASHBOARD, CAMERA, READINGS, PINGS,
    BACKLOG, WEAK_SIGNAL, BROKER_DOWN,
    *ARP_SPOOFING, BOTNET, HTTP_FLOOD, MQTT_FLOOD, TCP_FLOOD, UDP_FLOOD, ICMP_FLOOD, SYN_SCAN,
)
# fmt: on

CLASSES = tuple(sorted({behaviour.traffic for behaviour in BEHAVIOURS}))
